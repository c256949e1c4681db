package state

import "time"

// Need is something that needs a person.
type Need struct {
	// Key stays the same for as long as the matter does, so that it is told once.
	Key   string
	Title string // of its message
	Text  string // says all by itself, and names the next step
	// Due is when it begins to need a person, unless it has passed by then. The zero time means at once.
	Due    time.Time
	Change string // that it is about, if any
	URL    string
}

// FailingSkill is a skill whose latest runs have all failed.
type FailingSkill struct {
	Skill  string    `json:"skill"`
	Domain string    `json:"domain"`
	Since  time.Time `json:"since"`
	Runs   int       `json:"runs"`
	Why    string    `json:"why"` // of the last
	Outage bool      `json:"outage,omitempty"`
}

// Notice is a notification that has not been delivered yet.
type Notice struct {
	Key   string    `json:"key"`
	At    time.Time `json:"at,omitzero"`
	Title string    `json:"title"`
	Body  string    `json:"body,omitempty"`
	URL   string    `json:"url,omitempty"`
	Page  string    `json:"page,omitempty"` // of the console; none is the project's
	// Message names the file, within the state folder, of an author's explanation. That goes before Body.
	Message string   `json:"message,omitempty"`
	Needs   []string `json:"needs,omitempty"` // the keys of those that it tells of
	// DigestSince makes it a digest. The journal's account of the time from then to At goes before its Body.
	DigestSince time.Time `json:"digest_since,omitzero"`
}

// Delivery is what came of sending a notice.
type Delivery struct {
	Key     string `json:"key"`
	Failure string `json:"failure,omitempty"` // why a target did not get it
}

// Undelivered is the latest notice that was given up.
type Undelivered struct {
	Notice Notice   `json:"notice"`
	First  string   `json:"first"` // the title of the first one, since a message last reached every target
	Why    string   `json:"why"`
	Needs  []string `json:"needs,omitempty"` // of all that were given up since then
	// Since and At are when the first and the latest were given up.
	Since time.Time `json:"since,omitzero"`
	At    time.Time `json:"at,omitzero"`
}
