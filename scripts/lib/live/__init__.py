"""The live check: what only a real, signed-in agy can show."""
