// Command processor is datasponge with one Go processor, which groups the demo's activity into study periods.
//
//	go run ./docs/examples/processor demo
//	bin/datasponge query 'SELECT * FROM views.study_periods ORDER BY ended_at DESC LIMIT 10'
package main

import "github.com/data-sponge/datasponge/cmd"

func main() { cmd.Main(cmd.WithProcessor(studyPeriods())) }
