DROP EVENT TRIGGER pgpref_forget_dropped;
DROP EVENT TRIGGER pgpref_follow_renamed;
DROP TRIGGER check_registration ON pref.preference_tables;
DROP TRIGGER replace_registration ON pref.preference_tables;
DROP FUNCTION pref._forget_dropped, pref._follow_renamed, pref._check_registration, pref._replace_registration;
ALTER TABLE pref.preference_tables RENAME TO _registrations_of_0_1_0;
