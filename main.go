// Command ooda is a durable agent that keeps a git repository healthy.
package main

import (
	"os"

	"github.com/ooda/ooda/starter"
)

func main() { os.Exit(starter.Main()) }
