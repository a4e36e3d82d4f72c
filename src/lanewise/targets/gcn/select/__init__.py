"""From word code to machine instructions on virtual registers. Begin with `selector`."""
