from tests.dropin.programs import is_aliased

# test_alias.py runs these in a process of their own.
collect_ignore = [] if is_aliased() else ["aliased"]
