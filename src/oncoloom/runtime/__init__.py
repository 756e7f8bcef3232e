"""What every layer runs on: workers, progress and safe writes."""
