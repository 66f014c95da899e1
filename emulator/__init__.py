"""An emulator for decentralized learning."""
