package skills

import (
	"bytes"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"text/template"

	"github.com/ooda/ooda/agent/contracts"
)

//go:embed templates
var templates embed.FS

// Template says which kind of example `ooda skill new` writes.
type Template struct {
	Name   string // as contracts.SkillName gives it
	Model  bool   // a brief for the model, not a command
	Writes bool
}

// Create writes a small working skill into the project in dir, and returns its
// folder. If that exists, the error is fs.ErrExist and nothing is touched.
func Create(dir string, example Template) (folder string, err error) {
	folder = filepath.Join(dir, folderName, example.Name)
	if err := os.MkdirAll(filepath.Dir(folder), 0o755); err != nil {
		return "", err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return "", err
	}
	err = example.write(folder, contracts.FileName, 0o644)
	if err == nil && !example.Model {
		err = example.write(folder, "run.sh", 0o755)
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return folder, nil
}

func (s Template) write(folder, file string, mode os.FileMode) error {
	form, err := template.ParseFS(templates, "templates/"+file+".tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := form.Execute(&text, s); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, file), text.Bytes(), mode)
}
