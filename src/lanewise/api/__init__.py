"""What `import lanewise` offers."""
