DROP EVENT TRIGGER pgpref_forget_dropped;
DROP EVENT TRIGGER pgpref_follow_renamed;
DROP TRIGGER check_registration ON pref.preference_tables;
DROP TRIGGER replace_registration ON pref.preference_tables;
ALTER TABLE pref.preference_tables RENAME TO _registrations_of_0_1_0;
