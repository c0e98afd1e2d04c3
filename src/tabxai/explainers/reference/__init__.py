"""The upstream packages as explainers: test oracles, benchmark peers, and a second opinion."""
