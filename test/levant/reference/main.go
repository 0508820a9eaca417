// Renders templates with Go's own text/template, set up as Levant sets it up.
// Reads {"variables": {...}, "sprig": bool, "templates": [...]}, and writes each one's output, or null for an error.
package main

import (
	"encoding/json"
	"log"
	"os"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig"
)

func main() {
	var request struct {
		Variables map[string]any
		Sprig     bool
		Templates []string
	}
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		log.Fatal(err)
	}
	outputs := make([]*string, len(request.Templates))
	for i, source := range request.Templates {
		engine := template.New("case").Delims("[[", "]]").Option("missingkey=zero")
		if request.Sprig {
			engine.Funcs(sprig.TxtFuncMap())
		}
		var output strings.Builder
		if _, err := engine.Parse(source); err == nil && engine.Execute(&output, withInts(request.Variables)) == nil {
			text := output.String()
			outputs[i] = &text
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(outputs); err != nil {
		log.Fatal(err)
	}
}

// withInts copies a value, and makes its whole numbers ints, as a YAML variable file gives them.
func withInts(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for key, item := range typed {
			copied[key] = withInts(item)
		}
		return copied
	case []any:
		copied := []any{}
		for _, item := range typed {
			copied = append(copied, withInts(item))
		}
		return copied
	case float64:
		if typed == float64(int(typed)) {
			return int(typed)
		}
	}
	return value
}
