"""Instruction selection, and the combines that prepare for it. selector.py tells the whole story."""
