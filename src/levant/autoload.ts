/** Where no variable file is named, Levant loads the first of these that exists. */
export const LEVANT_FILES: readonly string[] = ['levant.yaml', 'levant.yml', 'levant.json', 'levant.tf'];
