"""Before anything is split: find what the source spells with several instructions, and the machine does in one."""
