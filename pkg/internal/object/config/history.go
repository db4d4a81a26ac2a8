package config

// History is how the manager keeps a history. Kueue's Configuration has no place for it, so it comes from flags.
type History struct {
	// Server is the HOST:PORT of the history server, or empty if no history is kept.
	Server string
	// Certificate is the folder with the certificate that the managers and that server share.
	Certificate string
	// OutboxMiB bounds what waits in etcd for the database.
	OutboxMiB int
}
