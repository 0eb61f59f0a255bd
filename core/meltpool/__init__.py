"""The melt-pool domain: near-infrared video of metal printing, one observation per time window."""
