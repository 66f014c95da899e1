"""What `import emulator` offers, and what the command line is built on."""
