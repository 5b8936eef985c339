"""Methods that make lists fairer, behind one signature."""
