// Package bench measures ebb against baselines, each in the same run and on the same server.
//
//	go test -tags bench -v -timeout 3h ./bench
//
// EBB_BENCH_SCALE=0.01 tries the benchmarks out on a hundredth of the rows, and judges nothing.
package bench
