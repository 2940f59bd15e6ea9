-- Routines that this version lacks, or has with other arguments or results, wait here until the new ones exist.
CREATE SCHEMA pref_outdated;
