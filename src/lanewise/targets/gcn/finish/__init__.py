"""From scheduled code to final code: registers, frames, waits and the order of blocks."""
