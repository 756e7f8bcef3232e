"""Evidence for a gene list: mutations, protein network, enrichment and survival."""
