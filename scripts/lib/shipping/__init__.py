"""Making and checking releases. What scripts/release imports must run on Windows too."""
