package activities

import (
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/ooda/ooda/internal/store"
)

// patchName names a patch by its content, so saving it twice does no harm. An empty one has no name.
func patchName(patch []byte) string {
	if len(patch) == 0 {
		return ""
	}
	return fmt.Sprintf("patches/%.16x.patch", sha256.Sum256(patch))
}

func (s *stepEnv) savePatch(folder string, patch []byte) (string, error) {
	name := patchName(patch)
	if name == "" {
		return "", nil
	}
	if _, err := os.Stat(s.home.Path(folder, name)); err == nil {
		return name, nil
	}
	return name, store.WriteFile(s.home.Path(folder, name), patch)
}

func (s *stepEnv) readPatch(folder, name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	return os.ReadFile(s.home.Path(folder, name))
}
