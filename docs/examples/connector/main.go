// Command connector is datasponge with one more kind of source: a folder of text files.
//
//	go run ./docs/examples/connector dev
//	datasponge source add notes folder:///home/ada/notes
//	datasponge view create todo --sql "SELECT name FROM notes.files WHERE content LIKE '%TODO%'"
package main

import "github.com/data-sponge/datasponge/cmd"

func main() { cmd.Main(cmd.WithConnector(folderConnector)) }
