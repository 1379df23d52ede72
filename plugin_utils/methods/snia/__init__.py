"""The tests of SNIA's Solid State Storage Performance Test Specification. docs/snia.md gives each figure's source."""
