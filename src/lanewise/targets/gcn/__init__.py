"""The back end for AMD GCN, from gfx6 to gfx9."""
