package state

import "fmt"

// ChangePage is the path of a change's page in the console, below its project's.
func ChangePage(id string) string {
	if id == "" {
		return ""
	}
	return "change/" + id
}

// Page is the path of the incident's page in the console, below its project's.
func (i *Incident) Page() string {
	if i == nil {
		return ""
	}
	return fmt.Sprint("incident/", i.Start.UnixMilli())
}
