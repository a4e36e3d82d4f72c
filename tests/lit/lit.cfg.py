"""A lit suite in which `llc` is lanewise-llc."""

import lit.formats

config = globals()["config"]  # lit provides it
config.name = "lanewise"
config.suffixes = [".ll", ".mir"]
config.test_format = lit.formats.ShTest()
config.substitutions.append((r"\bllc\b", "lanewise-llc"))
