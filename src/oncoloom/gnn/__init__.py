"""Models on patient-specific networks."""
