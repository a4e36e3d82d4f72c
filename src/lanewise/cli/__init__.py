"""The commands `lanewise` and `lanewise-llc`."""
