"""Code objects: as assembly, as relocatable ELF, or ready to load."""
