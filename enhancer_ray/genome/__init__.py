"""What a model says of genomes: scans, the effects of variants, and explanations."""
