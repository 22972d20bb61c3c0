"""Operations on pictures that every later stage shares."""
