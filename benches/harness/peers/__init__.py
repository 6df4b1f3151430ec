"""The other side of each job. Packages that may be absent are imported where they are used."""
