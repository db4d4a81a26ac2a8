// Package trace reads lists of past jobs (CSV, the Standard Workload Format, Slurm's sacct) and writes the CSV form.
//
// Start at Read. Each format is turned into a table of text cells, one row at a time. From there on they share one
// path: columns.go says which cell is what, and jobs.go reads the cells. dates.go lists the spellings of a date.
//
// Nothing is guessed. If a cell can be read two ways, such as 03/04/2026 or 1,234, the error about it is kept, and
// returned at the end of the file unless another row has settled the matter.
package trace
