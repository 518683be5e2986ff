package deploy

var postgresDefaults = map[string]string{
	"wal_level":             "logical",
	"max_replication_slots": "100",
	"max_wal_senders":       "100",
	"max_connections":       "300",
	"shared_buffers":        "256MB",
	"max_wal_size":          "4GB",
	"password_encryption":   "scram-sha-256",
	"timezone":              "UTC",
	"log_checkpoints":       "off",
	// The usual socket folder may be missing, or another server's.
	"unix_socket_directories": "",
}

var postgresReserved = []string{"listen_addresses", "port", "data_directory"}

// postgresAccess is pg_hba.conf. The first line that matches decides.
const postgresAccess = `host all,replication postgres 127.0.0.0/8 trust
host all,replication postgres ::1/128     trust
host all,replication all      127.0.0.0/8 scram-sha-256
host all,replication all      ::1/128     scram-sha-256
`
