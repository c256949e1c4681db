package sandbox

import "testing"

func BenchmarkEmptyCommand(b *testing.B) {
	policy := Policy{Dir: b.TempDir(), CacheDir: b.TempDir()}
	for _, with := range append(candidates(), tier{}) {
		b.Run(with.strength.String(), func(b *testing.B) {
			policy.Mode = with.strength.Mode()
			for b.Loop() {
				if _, err := with.run(b.Context(), policy, Command{Script: "true"}); err != nil {
					b.Skip(err)
				}
			}
		})
	}
}
