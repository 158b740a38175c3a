"""Knowledge bases: from what users have to clean facts."""
