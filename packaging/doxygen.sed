# The headers have plain comments. This marks them as doxygen wants.
s,(//|/\*) NOLINT.*,,
\,^\}  // namespace,b
\,^#endif,b
1s,^// ,/// @file\n/// ,
1s,^/\* ,/** @file\n * ,
s,^( *)// ,\1/// ,
s,^( *)//$,\1///,
s,^( *)/\* ,\1/** ,
s,([;\,a-zA-Z0-9] +)// ,\1///< ,
s,([;\,a-zA-Z0-9] +)/\* ,\1/**< ,
