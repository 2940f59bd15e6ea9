DROP EVENT TRIGGER pgpref_keep_marks, pgpref_follow_inheritance, pgpref_before_copy, pgpref_follow_copy;
