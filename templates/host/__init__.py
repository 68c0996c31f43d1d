"""The host driver, which every design folder gets a copy of."""
