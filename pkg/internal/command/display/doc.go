// Package display is how the command line's output looks.
//
// Print writes a report in the Format that the user chose; for people, that is a Page of aligned rows. Names and
// messages come from users, so all output passes through Escaping, and no control character of theirs reaches a
// terminal. Only a command's own colours, and the programs that it runs, go around that with Raw.
package display
