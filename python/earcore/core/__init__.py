"""What every part shares: errors, options, limits, progress, intervals and result folders."""
