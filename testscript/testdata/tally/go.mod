module example.com/tally

go 1.21

require example.com/stem v1.4.0

replace example.com/stem => ./stem
