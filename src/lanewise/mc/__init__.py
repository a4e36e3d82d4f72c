"""What both back ends share in writing output: sections and symbols, as ELF files and as assembler directives."""
