package activities

import (
	"crypto/rand"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/store"
)

const saltFile = "seal.json"

// saltedID names a thing of the model's making within a change. A name short enough
// to type is short enough to forge: a model could search for a harmless thing
// and a harmful one that share it. So it also depends on a random value that
// the model never sees.
func (s *stepEnv) saltedID(change string, parts ...string) (string, error) {
	file := s.home.Change(change, saltFile)
	salt, found, _ := store.ReadJSON[string](file) // a new one only means asking and testing again
	if !found {
		salt = rand.Text()
		if err := store.WriteJSON(file, salt); err != nil {
			return "", err
		}
	}
	return engine.Digest(append(parts, salt)...), nil
}
