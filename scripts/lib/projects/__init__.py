"""The parts of scripts/check-projects."""
