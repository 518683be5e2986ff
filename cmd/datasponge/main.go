// Command datasponge keeps SQL views over your databases current, through a ledger on Kafka.
package main

import "github.com/data-sponge/datasponge/cmd"

func main() { cmd.Main() }
