"""MatTools: questions on pymatgen-analysis-defects, answered with scripts."""
