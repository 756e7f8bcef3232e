"""The cohort value, identifiers, units and normalisation."""
