# Writes the files in this folder: Rscript make.R. It needs the package haven.
library(haven)
people <- data.frame(
  count = c(1L, NA, 3L), amount = c(1.5, NA, -2), member = c(TRUE, NA, FALSE), name = c("Zoë", NA, "NA"),
  region = factor(c("south", NA, "north")), grade = ordered(c("high", "low", NA), c("low", "high")),
  day = as.Date(c("2024-03-01", NA, "1960-01-02")), row = 1:3,
  moment = as.POSIXct(c("2024-03-01 09:30:00", NA, "2024-07-01 00:00:00"), tz = "Asia/Tokyo"),
  wait = as.difftime(c(90, NA, 30), units = "mins")
)
people$answer <- labelled_spss(c(2, 9, 1), c(agree = 2, disagree = 1, refused = 9), na_values = 9)
people$treated <- labelled(c(0L, 1L, NA), c(control = 0L, treated = 1L))
people$scaled <- scale(c(1, 2, 3))
people$nested <- list(1, 2:3, "a")
saveRDS(tibble::as_tibble(people), "people.rds")
towns <- data.frame(size = c(10, 20))
note <- "no table"
save(people, towns, note, file = "both.RData", compress = "xz")
save(towns, note, file = "towns.rda", version = 2, compress = "bzip2")
sas <- data.frame(amount = c(0, tagged_na("A"), -2.5), name = c("a", "b", "c"), day = people$day)
write_xpt(sas, "people.xpt")
suppressWarnings(write_sas(sas, "people.sas7bdat"))

Sys.setenv(TZ = "Europe/Berlin")
times <- data.frame(local = as.POSIXct(c("2000-01-01", NA, "2000-07-01")))
times$quarter <- structure(c(2000, NA, 2000.75), class = "yearqtr")
times$month <- structure(c(2000 + 1 / 12, NA, 2000 + 11 / 12), class = "yearmon")
saveRDS(times, "times.rds")
